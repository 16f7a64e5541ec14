/*
 * A stored index whose damage the cache cannot see. The input is a list of changes to the index of
 * a sound file, three bytes each: an offset, and a value to XOR with.
 */
#include "dwarf/index/index.h"
#include "buildid-cache/store.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/queries.h"

#define SAMPLE TESTS_FOLDER "/fuzz/corpus/dwarf/gcc"

static char *build_id;
static GBytes *sound;

static void index_sample(void)
{
	g_autofree char *root = g_build_filename(g_get_home_dir(), "cache-XXXXXX", NULL);
	store_set_root(g_mkdtemp(root));
	g_autoptr(target) opened = target_open(IMAGE_PROGRAM, SAMPLE, &(struct search){ 0 }, NULL);
	g_assert_nonnull(opened);
	build_id = g_strdup(opened->image->build_id);
	sound = store_load(build_id, INDEX_NAME);
	g_assert_nonnull(sound);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (!sound)
		index_sample();
	size_t length = g_bytes_get_size(sound);
	g_autofree uint8_t *index = g_memdup2(g_bytes_get_data(sound, NULL), length);
	for (size_t i = 0; i + 3 <= size; i += 3)
		index[(data[i] | (size_t)data[i + 1] << 8) % length] ^= data[i + 2];
	g_assert_true(store_save(build_id, INDEX_NAME, &(struct bytes){ index, length }, 1, NULL));
	ask_everything(IMAGE_PROGRAM, SAMPLE);
	return 0;
}
