/* Warns of the allocators whose blocks the hooks cannot see. */
#pragma once

/* Call once, when the hooks are installed. */
void blind_spots_record(void);
