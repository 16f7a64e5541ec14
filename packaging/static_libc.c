/* Linked into kp-static, which must load no library of the host: those are for another glibc. */
#include <nss.h>
#include <stddef.h>

void *__wrap_dlopen(const char *path, int flags);

/* libdw looks for libdebuginfod, and libtraceevent for plugins. Both can do without. */
void *__wrap_dlopen(const char *path, int flags)
{
	(void)path;
	(void)flags;
	return NULL;
}

/* GLib looks the user up if HOME is not set, and the host's nsswitch.conf may name libraries. */
__attribute__((constructor)) static void look_up_users_in_files(void)
{
	__nss_configure_lookup("passwd", "files");
}
