/* Answers the run's threads on a thread of its own, so that they never wait for the collector's other work.
 */
#pragma once

#include "common/run.h"

struct responder;

/* It leaves ASK_TO_FINISH to the collector, and rings the doorbell for that. */
struct responder *responder_new(struct run_control *control);
void responder_free(struct responder *responder);
