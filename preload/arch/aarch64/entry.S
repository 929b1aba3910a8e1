/* The entry stubs of hooks/list.h, and the switch to another stack. */
	.text

/* Landing pads and signing are hints, which older processors and assemblers take too. */
#define BTI_C hint #34
#define PACIASP hint #25
#define AUTIASP hint #29

	.macro function name
	.globl \name
	.type \name, %function
	.p2align 4
\name:
	.cfi_startproc
	BTI_C
	.endm

	.macro end name
	.cfi_endproc
	.size \name, . - \name
	.endm

	.macro open_frame bytes
#ifdef __ARM_FEATURE_PAC_DEFAULT
	PACIASP
	.cfi_negate_ra_state
#endif
	stp x29, x30, [sp, #-\bytes]!
	.cfi_def_cfa_offset \bytes
	.cfi_offset x29, -\bytes
	.cfi_offset x30, -\bytes + 8
	.endm

	.macro close_frame bytes
	ldp x29, x30, [sp], #\bytes
	.cfi_def_cfa sp, 0
	.cfi_restore x29
	.cfi_restore x30
#ifdef __ARM_FEATURE_PAC_DEFAULT
	AUTIASP
	.cfi_negate_ra_state
#endif
	.endm

/*
 * A struct registers passed by value is a pointer to a copy, in the register after the other arguments.
 * Compilers base a frame only on sp or x29, so the slots of the other saved registers stay empty.
 */
	.macro capturing name, arguments
	function \name
	.ifc \name, malloc
	/* A block that the sampler skips goes straight on, unless the loader asks. Otherwise nothing is left. */
	mrs x9, tpidr_el0
	adrp x10, :gottprel:sampler_bytes_left
	ldr x10, [x10, #:gottprel_lo12:sampler_bytes_left]
	ldr x11, [x9, x10]
	subs x11, x11, x0
	b.ls 1f
	adrp x12, loader_code
	add x12, x12, #:lo12:loader_code
	ldp x12, x13, [x12]
	sub x12, x30, x12
	cmp x12, x13
	b.lo 1f
	str x11, [x9, x10]
	adrp x16, next_functions
	ldr x16, [x16, #:lo12:next_functions]
	br x16
1:
	.endif
	mov x16, sp
	mov x17, x30
	open_frame 80
	stp x29, xzr, [sp, #16]
	stp xzr, xzr, [sp, #32]
	stp xzr, xzr, [sp, #48]
	stp x16, x17, [sp, #64]
	mov x29, sp
	add x\arguments, sp, #16
	bl hook_\name
	close_frame 80
	ret
	end \name
	.endm

	.macro before name
	function \name
	open_frame 80
	mov x29, sp
	stp x0, x1, [sp, #16]
	stp x2, x3, [sp, #32]
	stp x4, x5, [sp, #48]
	stp x6, x7, [sp, #64]
	bl before_\name
	/* Of all registers, only x16 and x17 may jump to a function's landing pad. */
	mov x16, x0
	ldp x0, x1, [sp, #16]
	ldp x2, x3, [sp, #32]
	ldp x4, x5, [sp, #48]
	ldp x6, x7, [sp, #64]
	close_frame 80
	br x16
	end \name
	.endm

#define CAPTURING(name, arguments) capturing name, arguments
#define CALLBACK(name, arguments) .hidden name; capturing name, arguments
#define BEFORE(name) before name
#include "preload/hooks/list.h"

	.hidden arch_call_on_stack
	function arch_call_on_stack
	open_frame 16
	mov x29, sp
	.cfi_def_cfa_register x29
	mov sp, x2
	mov x2, x0
	mov x0, x1
	blr x2
	mov sp, x29
	close_frame 16
	ret
	end arch_call_on_stack

	.section .note.GNU-stack, "", %progbits

/* The linker marks the library for a protection only if every object claims it. */
#ifndef __ARM_FEATURE_BTI_DEFAULT
#define __ARM_FEATURE_BTI_DEFAULT 0
#endif
#ifdef __ARM_FEATURE_PAC_DEFAULT
#define FEATURES (__ARM_FEATURE_BTI_DEFAULT | 2)
#else
#define FEATURES __ARM_FEATURE_BTI_DEFAULT
#endif
#if FEATURES
	.section .note.gnu.property, "a", %note
	.p2align 3
	.word 4, 16, 5 /* the sizes of the name and of the property; NT_GNU_PROPERTY_TYPE_0 */
	.asciz "GNU"
	.word 0xc0000000, 4, FEATURES, 0 /* GNU_PROPERTY_AARCH64_FEATURE_1_AND */
#endif
