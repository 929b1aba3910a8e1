#include "symbolizer/unwind/script_stack.h"

uint32_t script_stack_add(struct script_stack *scripts, uint32_t stack) {
    size_t index = scripts->placed++;
    if (index < scripts->remembered && scripts->nodes[index].parent == stack)
        return scripts->nodes[index].stack;
    const struct script_frame *frame = &scripts->image->scripts[index];
    const struct location *location = code_at(scripts->code, frame->name)->location;
    if (index == scripts->remembered) scripts->remembered++;
    scripts->nodes[index].parent = stack;
    return scripts->nodes[index].stack =
               stack_child(scripts->stacks, (struct stack_node){stack, location->id, frame->line});
}
