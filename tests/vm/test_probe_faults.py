"""Adding probes while things go wrong, on a real kernel."""
from harness.hostile import hostile_program, is_tame
from harness.probes import installed, trace

SET = "-a steps -a split -a twin -a inlined"  # four events, six sites


def test_a_signal_in_the_middle_leaves_no_probe(guest, compile):
    program = compile(["points.c", "points_other.c"])
    result = guest.run(f"""
        echo "p:theirs/one vfs_read" >>$T/kprobe_events
        for fault in signal=INT signal=TERM signal=HUP error=ENOMEM signal=KILL; do
            env --default-signal strace -o /dev/null -P $T/uprobe_events \\
                --inject=write:$fault:when=4 kp probe -x {program} {SET} &
            wait $! || echo $fault $? $(wc -l <$T/uprobe_events)
        done
        kp probe -d 'probe_points:*'
        cat $T/dynamic_events""")
    assert result.lines == ["signal=INT 130 0", "signal=TERM 143 0", "signal=HUP 129 0",
                            "error=ENOMEM 1 0", "signal=KILL 137 3", "p:theirs/one vfs_read"]


def test_eight_add_at_once(guest, compile):
    program = compile(["points.c", "points_other.c"])
    for option, winners, sites in ("", 1, 6), ("-f", 8, 54):
        result = guest.run(f"""
            for _ in 1 2 3 4 5 6 7 8; do kp probe {option} -x {program} {SET} && echo added & done
            wait""")
        assert result.lines == ["added"] * winners
        probes = installed(guest)
        assert len(probes) == len({(probe.event, probe.place) for probe in probes}) == sites
        assert len({probe.event for probe in probes}) == sites // 6 * 4


def test_full_and_read_only_cache(guest, compile):
    program = compile(["points.c", "points_other.c"])
    result = guest.run(f"""
        mkdir -p /run/small; mount -t tmpfs -o size=256k,mode=755 none /run/small
        trap 'umount /run/small' EXIT
        probe() {{ kp --buildid-dir /run/small probe "$@"; }}
        probe --cache -n -x {program} kept=steps
        rm -r /run/small/.kp/*/
        cat /dev/zero >/run/small/filler || true
        for state in full read-only; do
            probe --cache -x {program} -a lost=split -a twin || echo refused $(cat $T/uprobe_events)
            mount -o remount,ro /run/small
        done
        probe -x {program} split
        probe --cache -l | tail -n +2""")
    assert result.lines == ["refused", "refused", "probe:kept=steps"]
    assert "No space left" in result.stderr and "Read-only" in result.stderr
    assert [probe.event for probe in installed(guest)] == ["split"]


def test_hostile_names_add_no_command(guest, compile, tmp_path):
    hostile_program(compile, tmp_path)
    result = guest.run("kp probe -x ./program* -a 'odd* $params' -a '%*:*'; kp probe -l")
    assert is_tame(result.stdout) and is_tame(result.stderr)
    assert [probe.place.startswith("/run/kp/links/") for probe in installed(guest)] == [True] * 2
    assert [list(hit.values.values()) for hit in trace(guest, "./program*")] in (
        [[1, -3], [1]], [[1], [1, -3]])
    assert is_tame(guest.run("kp probe -d '*'").stderr) and installed(guest) == []
