/* SPDX-License-Identifier: BSD-2-Clause */
#include "prov/cc/balance.h"

#include <stdckdint.h>

/* So a value can have from 1/32 to 8 times the average's turns. */
#define AVERAGE_WEIGHT 32
#define LEARNT_SCALE 256
#define AVERAGE_LEARNT (AVERAGE_WEIGHT * LEARNT_SCALE)
#define CURRENT_GAIN 1.5F
#define LEARNING_GAIN 0.5F
#define LATENESS_MAX 2
#define MEAN_OF_SAMPLES 16
#define OUTLIER_MEANS 3

void uet_balance_init(struct uet_balance *balance)
{
	*balance = (struct uet_balance){};
	for (size_t i = 0; i < UET_PATHS_MAX; i++)
		balance->weights[i] = (struct uet_path_weight){ .learnt = AVERAGE_LEARNT,
								.current = AVERAGE_WEIGHT };
}

static void set_learnt(struct uet_path_weight *weight, float learnt)
{
	weight->learnt = (uint16_t)UET_CLAMP(learnt, LEARNT_SCALE, UINT16_MAX);
}

/* Only the weights' ratios matter, but together they would drift out of their range. */
static void end_lap(struct uet_balance *balance, unsigned int width, uint64_t now_ns)
{
	uint32_t sum = 0;
	float factor;

	for (unsigned int i = 0; i < width; i++)
		sum += balance->weights[i].learnt;
	factor = (float)(width * AVERAGE_LEARNT) / (float)sum;
	for (unsigned int i = 0; i < width; i++)
		set_learnt(&balance->weights[i], factor * (float)balance->weights[i].learnt);
	/* A pause in the traffic must not count in full. */
	balance->lap_ns = MIN((float)(now_ns - balance->lap_began_ns),
			      2 * balance->lap_ns + balance->mean_rtt_ns);
	balance->lap_began_ns = now_ns;
	balance->lap_turns = 0;
}

uint8_t uet_balance_next(struct uet_balance *balance, unsigned int width, uint64_t now_ns)
{
	if (++balance->lap_turns >= width)
		end_lap(balance, width, now_ns);
	for (unsigned int entropy = balance->cursor;; entropy++) {
		struct uet_path_weight *weight;

		entropy = entropy < width ? entropy : 0;
		weight = &balance->weights[entropy];
		if (ckd_add(&weight->credit, weight->credit, weight->current)) {
			balance->cursor = entropy + 1;
			return entropy;
		}
	}
}

/* Close to exp(-@x), which would not be worth its time. */
static float decay(float x)
{
	return x < 0 ? 1 - x : 1 / (1 + x);
}

/*
 * A proportional-integral controller for each value. A change of weight shows only after a round
 * trip and a lap, so lateness is measured against those, which keeps it stable at any rate.
 */
void uet_balance_on_answer(struct uet_balance *balance, uint8_t entropy, uint64_t rtt_ns)
{
	struct uet_path_weight *weight = &balance->weights[entropy];
	float mean_ns = balance->mean_rtt_ns ?: (float)rtt_ns, loop_ns, lateness, current;

	mean_ns += (MIN((float)rtt_ns, OUTLIER_MEANS * mean_ns) - mean_ns) / MEAN_OF_SAMPLES;
	balance->mean_rtt_ns = mean_ns;
	loop_ns = mean_ns + balance->lap_ns;
	lateness = MIN(((float)rtt_ns - mean_ns) / loop_ns, LATENESS_MAX);
	set_learnt(weight, (float)weight->learnt *
				   decay(LEARNING_GAIN * lateness * balance->lap_ns / loop_ns));
	current = (float)weight->learnt / LEARNT_SCALE * decay(CURRENT_GAIN * lateness);
	weight->current = (uint8_t)UET_CLAMP(current + 0.5F, 1, UINT8_MAX);
}
