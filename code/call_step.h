/*
 * Follows a call from one instruction to a later one that other calls run too. kp and its BPF
 * programs both include this, and keep a phase for each thread and stack frame.
 *
 *   f:  jmp g     CALL_JUMP      the call of f goes on in g
 *   g:  ...       CALL_ARRIVE    ...if it has just jumped; any other call of g starts afresh
 *       jmp h     CALL_JUMP_ON
 *       ret       CALL_END       f's return, if this call of g was f's
 *
 * An exception or longjmp may take a call away before its end. The next call at that frame passes
 * CALL_ARRIVE without a jump, which clears what was left.
 *
 * Functions in assembly may jump into each other's middle. Such a one is followed from its own
 * first instruction, with CALL_BEGIN.
 *
 * A CALL_JUMP can also mark what is to be left out. A function that starts with a loop has one at
 * each jump back, and one that another was folded into has one at each call of that other. At its
 * first instruction, CALL_ENTER then counts, and CALL_BEGIN follows, only what comes unmarked.
 */
#pragma once

enum call_step {
	CALL_NO_STEP, /* Every hit counts. */
	CALL_BEGIN,
	CALL_JUMP,
	CALL_ARRIVE,
	CALL_JUMP_ON,
	CALL_END,
	CALL_ENTER,
	/* Go moves a stack, with its calls. Only kp trace has these two: see probe/plan/go_calls.h.
	 */
	CALL_STACK_LEAVES,
	CALL_STACK_ARRIVES,
};

enum call_phase {
	PHASE_NONE,
	PHASE_JUMPING,
	PHASE_INSIDE,
};

/* Whether its hits only keep the books, and are never shown or counted. */
static inline _Bool call_step_is_silent(enum call_step step)
{
	return step != CALL_NO_STEP && step != CALL_END && step != CALL_ENTER;
}

static inline _Bool call_step_counts(enum call_step step, enum call_phase phase)
{
	return step == CALL_NO_STEP || (step == CALL_END && phase == PHASE_INSIDE) ||
	       (step == CALL_ENTER && phase != PHASE_JUMPING);
}

static inline enum call_phase call_step_next(enum call_step step, enum call_phase phase)
{
	if (step == CALL_JUMP || (step == CALL_JUMP_ON && phase == PHASE_INSIDE))
		return PHASE_JUMPING;
	if ((step == CALL_BEGIN && phase != PHASE_JUMPING) ||
	    (step == CALL_ARRIVE && phase == PHASE_JUMPING))
		return PHASE_INSIDE;
	return PHASE_NONE;
}
