/* Allocates below a frame whose size depends on the length of SVE's vectors. */
#include "../../cases/case.h"

#ifdef __ARM_FEATURE_SVE
#include <arm_sve.h>

/* It must save the vector registers that its own calling convention keeps. */
FRAME svint32_t scalable(svint32_t vector) {
    need(malloc(1006));
    return vector;
}

FRAME void outer(void) { CHECK(svaddv_s32(svptrue_b32(), scalable(svdup_s32(1))) == (int64_t)svcntw()); }

int main(void) {
    outer();
    say_ok();
}
#endif
