/* pacer.c - hold work to so many items a second. */
#include "base/pacer.h"

#include "base/bytes.h"
#include "base/os.h"

#define DELAY_MIN_NS (10 * QD_NS_PER_MS)
#define ARREARS_MAX_NS (50 * QD_NS_PER_MS)

static int64_t next_due_ns(const struct qd_pacer *pacer)
{
	return pacer->start_ns + (int64_t)((double)pacer->spent * QD_NS_PER_SECOND / pacer->rate);
}

uint64_t qd_pacer_allowance(struct qd_pacer *pacer, int64_t now_ns)
{
	if (pacer->rate <= 0)
		return UINT64_MAX;

	int64_t arrears_ns = now_ns - next_due_ns(pacer);
	if (arrears_ns < 0)
		return 0;
	if (arrears_ns > ARREARS_MAX_NS) {
		arrears_ns = pacer->start_ns == 0 ? 0 : ARREARS_MAX_NS;
		pacer->start_ns = now_ns - arrears_ns;
		pacer->spent = 0;
	}
	return 1 + (uint64_t)((double)arrears_ns * pacer->rate / QD_NS_PER_SECOND);
}

void qd_pacer_spend(struct qd_pacer *pacer, uint64_t count)
{
	pacer->spent += count;
}

int64_t qd_pacer_delay_ns(const struct qd_pacer *pacer, int64_t now_ns)
{
	return QD_MAX(next_due_ns(pacer) - now_ns, DELAY_MIN_NS);
}
