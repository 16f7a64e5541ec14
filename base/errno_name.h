/* The names of error numbers. Only glibc has a function for them. */
#pragma once

/* "ENOENT" for 2; NULL if @number has no name. */
const char *errno_name(unsigned number);
