/* The entry stubs of hooks/list.h, and the switch to another stack. */
	.text

	.macro function name
	.globl \name
	.type \name, @function
	.p2align 4
\name:
	.cfi_startproc
	endbr64
	.endm

	.macro end name
	.cfi_endproc
	.size \name, . - \name
	.endm

/* A struct registers passed by value lies on the stack, whatever the other arguments are. */
	.macro capturing name
	function \name
	.ifc \name, malloc
	/* A block that the sampler skips goes straight on, unless the loader asks. Otherwise nothing is left. */
	mov sampler_bytes_left@gottpoff(%rip), %rax
	cmp %fs:(%rax), %rdi
	jae 1f
	mov (%rsp), %r11
	sub loader_code(%rip), %r11
	cmp loader_code + 8(%rip), %r11
	jb 1f
	sub %rdi, %fs:(%rax)
	jmp *next_functions(%rip)
1:
	.endif
	sub $72, %rsp
	.cfi_adjust_cfa_offset 72
	mov %rbp, 0(%rsp)
	mov %rbx, 8(%rsp)
	mov %r12, 16(%rsp)
	mov %r13, 24(%rsp)
	mov %r14, 32(%rsp)
	mov %r15, 40(%rsp)
	lea 80(%rsp), %r11
	mov %r11, 48(%rsp)
	mov 72(%rsp), %r11
	mov %r11, 56(%rsp)
	call hook_\name
	add $72, %rsp
	.cfi_adjust_cfa_offset -72
	ret
	end \name
	.endm

	.macro before name
	function \name
	.irp register, rdi, rsi, rdx, rcx, r8, r9, rax
	push %\register
	.cfi_adjust_cfa_offset 8
	.endr
	call before_\name
	mov %rax, %r11
	.irp register, rax, r9, r8, rcx, rdx, rsi, rdi
	pop %\register
	.cfi_adjust_cfa_offset -8
	.endr
	jmp *%r11
	end \name
	.endm

#define CAPTURING(name, arguments) capturing name
#define CALLBACK(name, arguments) .hidden name; capturing name
#define BEFORE(name) before name
#include "preload/hooks/list.h"

	.hidden arch_call_on_stack
	function arch_call_on_stack
	push %rbp
	.cfi_adjust_cfa_offset 8
	.cfi_offset %rbp, -16
	mov %rsp, %rbp
	.cfi_def_cfa_register %rbp
	mov %rdx, %rsp
	xchg %rdi, %rsi
	call *%rsi
	leave
	.cfi_def_cfa %rsp, 8
	ret
	end arch_call_on_stack

	.section .note.GNU-stack, "", @progbits
