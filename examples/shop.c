/* A small program to probe: it prices three orders. */
#include <stdio.h>

struct customer {
	const char *name;
	int discount_percent;
};

struct order {
	int id;
	const struct customer *customer;
	int unit_cents;
};

int order_total(const struct order *order, int quantity);

static const struct customer retail = { "retail", 0 };
static const struct customer wholesale = { "wholesale", 20 };

__attribute__((noinline)) int order_total(const struct order *order, int quantity)
{
	int total = order->unit_cents * quantity;

	if (order->customer->discount_percent)
		total -= total * order->customer->discount_percent / 100;
	printf("order %d: %d cents\n", order->id, total);
	return total;
}

int main(void)
{
	const struct order orders[] = {
		{ 1, &retail, 250 },
		{ 2, &wholesale, 1000 },
		{ 3, &retail, 75 },
	};

	for (int i = 0; i < 3; i++)
		order_total(&orders[i], 10 * (i + 1));
	return 0;
}
