/* departures.h - which messages have left a queue since a time, and for certain causes. */
#ifndef QD_STORE_DEPARTURES_H
#define QD_STORE_DEPARTURES_H

#include "store/index.h"
#include "store/route.h"

/* Adds struct qd_range, in order and apart from each other. */
int qd_departures_gather(struct qd_route *route, const struct qd_bounds *bounds,
                         struct qd_buffer *ranges, struct qd_error *error);

#endif
