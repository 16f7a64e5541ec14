"""The plan in an export, as far as it can be judged with no probe placed."""
import json
import random

import pytest

PROBES = "handle *req buf[:len] errno", "handle%return req->state len@entry"


@pytest.fixture
def app(compile):
    return compile("exported.c", "-O2 -g", name="app")


@pytest.fixture
def document(kp, app):
    return json.loads(kp("probe", "--export", "-", "-x", app, "-a", PROBES[0], "-a",
                         PROBES[1]).stdout)


def first_site(document):
    return document["probes"][0]["plan"]["sites"][0]


def test_what_only_bpf_can_read_is_exported_for_it_alone(kp, document):
    assert document["version"] == 2 and document["probes"][0]["definitions"] == []
    names = [field["name"] for field in first_site(document)["fields"]]
    assert {"req.id", "req.name", "buf", "errno"} <= set(names)
    said = kp("probe", "-n", "--import", "-", input=json.dumps(document), status=1).stderr
    assert "kp trace --import" in said


def test_definitions_keep_the_first_version(kp, app):
    written = json.loads(kp("probe", "--export", "-", "-x", app, "handle len").stdout)
    assert written["version"] == 1
    assert len(written["probes"][0]["definitions"]) == len(written["probes"][0]["plan"]["sites"])


def test_limits_belong_to_the_export(kp, app, document):
    cut = json.loads(kp("probe", "--export", "-", "--max-elements", "1", "-x", app,
                        PROBES[0]).stdout)
    assert len(first_site(document)["fields"]) - len(first_site(cut)["fields"]) == 2
    assert "--export" in kp("probe", "-D", "handle", "--follow", "1", "-x", app, status=2).stderr
    for option in "--follow=1", "--no-inlines", "--graph=handle", "--path=handle":
        said = kp("trace", "--import", "-", option, "--", "true", input=json.dumps(document),
                  status=2).stderr
        assert option.partition("=")[0] in said


def test_what_cannot_be_read_at_all_is_not_exported(kp, app, tmp_path):
    assert "nothing" in kp("probe", "--export", "x", "-x", app, "handle nothing", status=1).stderr
    kp("probe", "--export", "x", "--cache", "-x", app, PROBES[0], status=1)
    assert not (tmp_path / "x").exists()


def doubling(site):
    for _ in range(40):
        last = len(site["nodes"]) - 1
        site["nodes"].append({"op": "xor", "of": [last, last]})


@pytest.mark.parametrize("damage, key", [
    (lambda site: site["nodes"].append({"op": "call", "number": 1}), "nodes"),
    (lambda site: site["nodes"].append({"op": "load", "number": 9, "of": [0]}), "nodes"),
    (lambda site: site["nodes"].append({"op": "add", "of": [0, 9999]}), "nodes"),
    (lambda site: site["nodes"].append({"op": "register", "number": 500}), "nodes"),
    (lambda site: site["nodes"].append({"op": "symbol", "name": "jiffies"}), "nodes"),
    (doubling, "nodes"),
    (lambda site: site["fields"][0].update(value=9999), "value"),
    (lambda site: site["fields"].pop(1), "fields"),
    (lambda site: site.update(role="return"), "role"),
    (lambda site: site.update(tested_register="ip\n-:a/b"), "tested_register"),
    (lambda site: site.update(definition=site["definition"] + " a=%di"), "definition"),
])
def test_a_damaged_plan_is_refused(kp, document, damage, key):
    damage(first_site(document))
    said = kp("trace", "--import", "-", "--", "true", input=json.dumps(document), status=1).stderr
    assert f'standard input, probe 1: a site of its plan has a malformed "{key}"' in said


def places(value):
    for key in value if isinstance(value, dict) else range(len(value)):
        yield value, key
        if isinstance(value[key], (dict, list)):
            yield from places(value[key])


def test_any_value_anywhere_is_an_error_or_harmless(kp, document):
    chance, text = random.Random(1), json.dumps(document)
    for _ in range(60):
        changed = json.loads(text)
        holder, key = chance.choice(list(places(changed["probes"])))
        holder[key] = chance.choice([None, -1, 0, 7, 2 ** 63, "", "x", [], {}, [[]], True])
        said = kp("probe", "-n", "--import", "-", input=json.dumps(changed), status=1).stderr
        assert said.startswith("kp probe: ")


def test_a_plan_that_cannot_be_made_is_not_dropped_in_silence(kp, app):
    """A temporary probe needs a second site, at the entry."""
    export = "probe", "--export", "-", "--max-probes=1", "-x", app, "settle%return"
    assert "definitions alone" in kp(*export).stderr
    assert "limit of 1" in kp(*export, "--max-depth=2", status=1).stderr
