/* What a backend knows of a hit, besides its registers. The BPF programs include this. */
#pragma once

enum expr_input {
	INPUT_CPU,
	INPUT_PID,
	INPUT_TID,
	INPUT_DURATION,
	INPUT_TASK,	      /* The address of the current task_struct. */
	INPUT_COMM,	      /* The address of the task's name. */
	INPUT_THREAD_POINTER, /* Where the thread-local variables of the program start. */
	INPUT_RECORD,	      /* The address of a tracepoint's record. */
	INPUT_COUNT,
};
