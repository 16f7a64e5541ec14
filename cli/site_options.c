#include "cli/site_options.h"

#include "probe/tables/role.h"

bool limit_take(const char *option, const char *text, unsigned least, unsigned most,
		unsigned *limit, GError **error)
{
	guint64 number = 0;
	bool is_sound = option_number(option, text, least, most, &number, error);
	*limit = (unsigned)number;
	return is_sound;
}

bool limit_options_take(struct value_limits *limits, const struct given_option *option,
			GError **error)
{
	const char *value = option->value;
	switch (option->key) {
	case LIMIT_DEPTH:
		return limit_take("--max-depth", value, 1, MAX_VALUE_DEPTH, &limits->depth, error);
	case LIMIT_ELEMENTS:
		return limit_take("--max-elements", value, 1, MAX_VALUE_ELEMENTS, &limits->elements,
				  error);
	case LIMIT_BYTES:
		return limit_take("--max-bytes", value, 1, MAX_TEXT_BYTES, &limits->bytes, error);
	default:
		return limit_take("--follow", value, 0, MAX_VALUE_FOLLOW, &limits->follow, error);
	}
}
