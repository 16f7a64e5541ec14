#include "dwarf/loop_head.h"

#include "dwarf/body.h"
#include "dwarf/flow.h"

static bool frame_holds(const struct body *body, const struct die *frame, uint64_t address)
{
	guint inner = (guint)body_frame_at(body, address);
	for (guint i = 0; i <= inner; i++)
		if (die_equal(&body_frame(body, (int)i)->die, frame))
			return inner < body_frame(body, (int)i)->end;
	return false;
}

struct way_back {
	const struct body *body;
	const struct site *site;
	bool has_met_site;
};

static enum flow_verdict stay_in_frame(uint64_t address, void *data)
{
	struct way_back *way = data;
	way->has_met_site |= address == way->site->address;
	return !way->has_met_site && address > way->site->address &&
			       frame_holds(way->body, &way->site->frame, address)
		       ? FLOW_GO_ON
		       : FLOW_STOP;
}

/* In a loop of its own, some statement at or above the site's line would run again. */
static bool lines_lie_below(const struct body *body, const struct site *site, uint64_t end)
{
	unsigned declared = die_declared_at(&site->frame).line;
	bool has_later = site->kind == SITE_ENTRY && !site_is_inlined(site);
	for (guint i = 0; i < body->rows->len; i++) {
		const struct line_row *row = body_row(body, i);
		if (!(row->flags & ROW_STATEMENT) || row->address < site->address ||
		    row->address > end || row->line < declared ||
		    !unit_file_is(body->function.unit, row->file, site->position.path))
			continue;
		if (row->address > site->address && row->line <= site->position.line)
			return false;
		has_later |= row->address == site->address && row->view > site->view &&
			     row->line > site->position.line;
	}
	return has_later;
}

bool site_precedes_its_loop(debug_info *info, const struct site *site)
{
	if (site->kind == SITE_INSTRUCTION || !site->frame.unit || !site->position.path ||
	    !flow_may_jump_to(info, &site->function, site->address, site->address))
		return false;
	struct body *body = debug_info_body(info, &site->function);
	const struct flow *flow = flow_of(info, body);
	uint64_t jump = flow ? flow_last_jump_back(flow, site->address) : 0;
	if (!jump || !frame_holds(body, &site->frame, jump) || !lines_lie_below(body, site, jump))
		return false;
	/* Unlikely blocks jump back too, but are not reached from where they lead. */
	struct way_back way = { body, site };
	flow_walk_back(flow, jump, stay_in_frame, &way);
	return way.has_met_site;
}
