/* The names of perf's commands and options (6.1 to 6.12), so that kp can say which it lacks. */
#include "cli/perf_names.h"

#include <glib.h>
#include <string.h>

/* Each option is LETTER:NAME, of which one may be empty. Those that kp has may be listed too. */
static const struct {
	const char *command;
	const char *options;
} perf_commands[] = {
	{ "annotate",
	  "C:cpu d:dsos D:dump-raw-trace f:force i:input k:vmlinux l:print-line "
	  "M:disassembler-style m:modules n:show-nr-samples P:full-paths q:quiet s:symbol "
	  "v:verbose :asm-raw :demangle :demangle-kernel :group :ignore-vmlinux :itrace "
	  ":objdump :percent-limit :percent-type :prefix :prefix-strip :show-total-period "
	  ":skip-missing :source :stdio :stdio-color :stdio2 :symfs :tui :addr2line :data-type "
	  ":gtk :insn-stat :type-stat :skip-empty" },
	{ "buildid-cache",
	  "a:add f:force k:kcore l:list M:missing p:purge P:purge-all r:remove u:update "
	  "v:verbose :debuginfod :target-ns" },
	{ "buildid-list", "f:force H:with-hits i:input k:kernel m:kernel-maps v:verbose" },
	{ "list", "d:desc v:long-desc :cputype :debug :deprecated :details j:json o:output :unit "
		  ":no-desc" },
	{ "record",
	  "a:all-cpus b:branch-any B:no-buildid c:count C:cpu d:data D:delay e:event F:freq g: "
	  "G:cgroup I:intr-regs i:no-inherit j:branch-filter k:clockid m:mmap-pages "
	  "N:no-buildid-cache n:no-samples o:output P:period p:pid q:quiet R:raw-samples "
	  "r:realtime S:snapshot s:stat t:tid T:timestamp u:uid v:verbose W:weight "
	  "z:compression-level :affinity :aio :all-cgroups :all-kernel :all-user :aux-sample "
	  ":buildid-all :buildid-mmap :call-graph :clang-opt :clang-path :code-page-size "
	  ":control :data-page-size :debuginfod :dry-run :exclude-perf :filter :group :kcore "
	  ":kernel-callchains :max-size :mmap-flush :namespaces :no-bpf-event :no-buffering "
	  ":num-thread-synthesize :off-cpu :overwrite :per-thread :phys-data :proc-map-timeout "
	  ":running-time :sample-cpu :sample-identifier :strict-freq :switch-events "
	  ":switch-max-files :switch-output :switch-output-event :synth :tail-synthesize "
	  ":threads :timestamp-boundary :timestamp-filename :transaction :user-callchains "
	  ":user-regs :vmlinux :setup-filter" },
	{ "report",
	  "b:branch-stack c:comms C:cpu d:dsos D:dump-raw-trace F:fields f:force g:call-graph "
	  "G:inverted i:input I:show-info k:vmlinux M:disassembler-style m:modules "
	  "n:show-nr-samples p:parent q:quiet s:sort S:symbols t:field-separator T:threads "
	  "U:hide-unresolved v:verbose w:column-widths x:exclude-other :asm-raw :branch-history "
	  ":children :demangle :demangle-kernel :disable-order :full-source-path :group "
	  ":group-sort-idx :header :header-only :hierarchy :ignore-callees :ignore-vmlinux "
	  ":inline :itrace :kallsyms :max-stack :mem-mode :mmaps :ns :objdump :percent-limit "
	  ":percent-type :percentage :pid :prefix :prefix-strip :pretty :raw-trace :samples "
	  ":show-cpu-utilization :show-on-off-events :show-ref-call-graph :show-total-period "
	  ":skip-empty :socket-filter :source :stats :stdio :stdio-color :stitch-lbr "
	  ":switch-off :switch-on :symbol-filter :symfs :tasks :tid :time :time-quantum "
	  ":total-cycles :tui :addr2line :gtk" },
	{ "script",
	  "a:all-cpus c:comms C:cpu d:debug-mode D:dump-raw-trace F:fields f:force g:gen-script "
	  "G:hide-call-graph i:input I:show-info k:vmlinux L:Latency l:list s:script S:symbols "
	  "v:verbose :addr-range :call-ret-trace :call-trace :deltatime :demangle "
	  ":demangle-kernel :dlarg :dlfilter :dsos :dump-unsorted-raw-trace :full-source-path "
	  ":graph-function :guest-code :guestkallsyms :guestmodules :guestmount :guestvmlinux "
	  ":header :header-only :inline :insn-trace :itrace :kallsyms :list-dlfilters "
	  ":max-blocks :max-stack :ns :per-event-dump :pid :reltime :show-bpf-events "
	  ":show-cgroup-events :show-kernel-path :show-lost-events :show-mmap-events "
	  ":show-namespace-events :show-on-off-events :show-round-events :show-switch-events "
	  ":show-task-events :show-text-poke-events :stitch-lbr :stop-bt :switch-off :switch-on "
	  ":symfs :tid :time :xed :addr2line" },
	{ "stat",
	  "a:all-cpus A:no-aggr B:big-num C:cpu D:delay d:detailed e:event G:cgroup g:group "
	  "I:interval-print i:no-inherit j:json-output M:metrics n:null o:output p:pid r:repeat "
	  "S:sync t:tid T:transaction v:verbose x:field-separator :all-kernel :all-user :append "
	  ":control :cputype :filter :for-each-cgroup :hybrid-merge :interval-clear "
	  ":interval-count :iostat :log-fd :metric-no-group :metric-no-merge :metric-only "
	  ":no-csv-summary :no-merge :per-core :per-die :per-node :per-socket :per-thread "
	  ":percore-show-thread :post :pre :quiet :scale :smi-cost :summary :table :td-level "
	  ":timeout :topdown :bpf-counters :bpf-prog :per-cache :per-cluster "
	  ":metric-no-threshold :pfm-events :record-tpebs" },
	{ "trace",
	  "a:all-cpus C:cpu D:delay e:event f:force F:pf G:cgroup i:input m:mmap-pages o:output "
	  "p:pid s:summary S:with-summary t:tid T:time u:uid v:verbose :call-graph :comm "
	  ":duration :errno-summary :expr :failure :filter :filter-pids :kernel-syscall-graph "
	  ":libtraceevent_print :map-dump :max-events :max-stack :min-stack :no-inherit "
	  ":print-sample :proc-map-timeout :sched :show-on-off-events :sort-events :switch-off "
	  ":switch-on :syscalls :tool_stats :force-btf" },
	{ "test", "F:dont-fork s:skip v:verbose w:workload S:sequential p:parallel :dso :objdump" },
};

bool perf_has_command(const char *name)
{
	static const char *const others[] = {
		"archive", "bench",  "c2c",    "config", "daemon",    "data", "diff",
		"evlist",  "ftrace", "inject", "iostat", "kallsyms",  "kmem", "kvm",
		"kwork",   "lock",   "mem",    "sched",	 "timechart", "top",  NULL
	};
	return g_strv_contains(others, name);
}

bool perf_has_global_option(const char *typed)
{
	static const char *const options[] = {
		"--debug",     "--debug-file", "--debugfs-dir", "--exec-path", "--html-path",
		"--list-cmds", "--list-opts",  "--paginate",	"-p",	       "-vv",
		NULL
	};
	return g_strv_contains(options, typed);
}

static const char *options_of(const char *command)
{
	g_autofree char *first = g_strndup(command, strcspn(command, " "));
	for (size_t i = 0; i < G_N_ELEMENTS(perf_commands); i++)
		if (g_str_equal(perf_commands[i].command, first))
			return perf_commands[i].options;
	return "";
}

char *perf_option_forms(const char *command, char letter, const char *name)
{
	g_auto(GStrv) options = g_strsplit(options_of(command), " ", -1);
	const char *positive = name && g_str_has_prefix(name, "no-") ? name + strlen("no-") : name;
	for (char **option = options; *option; option++) {
		const char *own = strchr(*option, ':') + 1;
		if (name && *own && (g_str_equal(own, name) || g_str_equal(own, positive)))
			return g_strconcat("--", name, NULL);
		if (!name && letter != ':' && **option == letter)
			return *own ? g_strdup_printf("-%c (--%s)", letter, own)
				    : g_strdup_printf("-%c", letter);
	}
	return NULL;
}
