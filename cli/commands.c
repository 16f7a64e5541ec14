#include "cli/command.h"

extern const struct command annotate_command;
extern const struct command buildid_cache_command;
extern const struct command buildid_list_command;
extern const struct command list_command;
extern const struct command probe_command;
extern const struct command record_command;
extern const struct command report_command;
extern const struct command script_command;
extern const struct command stat_command;
extern const struct command stat_record_command;
extern const struct command stat_report_command;
extern const struct command trace_command;
extern const struct command test_command;
extern const struct command test_list_command;

const struct command *const commands[] = {
	&probe_command,	      &trace_command,	      &list_command,
	&record_command,      &report_command,	      &script_command,
	&annotate_command,    &stat_command,	      &stat_record_command,
	&stat_report_command, &buildid_cache_command, &buildid_list_command,
	&test_command,	      &test_list_command,     NULL,
};
