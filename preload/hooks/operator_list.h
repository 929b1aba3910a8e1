/* The replaceable C++ operators, by mangled name. Define NEW(name, is_aligned) and DELETE(name) first. */

/* clang-format off */
NEW(_Znwm, false)
NEW(_ZnwmRKSt9nothrow_t, false)
NEW(_ZnwmSt11align_val_t, true)
NEW(_ZnwmSt11align_val_tRKSt9nothrow_t, true)
NEW(_Znam, false)
NEW(_ZnamRKSt9nothrow_t, false)
NEW(_ZnamSt11align_val_t, true)
NEW(_ZnamSt11align_val_tRKSt9nothrow_t, true)
DELETE(_ZdlPv)
DELETE(_ZdlPvm)
DELETE(_ZdlPvRKSt9nothrow_t)
DELETE(_ZdlPvSt11align_val_t)
DELETE(_ZdlPvmSt11align_val_t)
DELETE(_ZdlPvSt11align_val_tRKSt9nothrow_t)
DELETE(_ZdaPv)
DELETE(_ZdaPvm)
DELETE(_ZdaPvRKSt9nothrow_t)
DELETE(_ZdaPvSt11align_val_t)
DELETE(_ZdaPvmSt11align_val_t)
DELETE(_ZdaPvSt11align_val_tRKSt9nothrow_t)
/* clang-format on */

#undef NEW
#undef DELETE
