"""What the live page and the metrics ask of a lab holds for guests, here those of another tool's file.

dom0 has no web server, and what that adds is the same on both back ends.
"""

from threading import Event

from dom0 import domains

from clicknet import Lab, Topology
from clicknet.metrics import graphite
from clicknet.web import jobs
from clicknet.web.editor import Editor
from clicknet.web.inspector import Inspector

GRAPH = "graph { h1 [kind=host]; h2 [kind=host]; r [kind=router]; h1 -- r -- h2 }"


def test_the_page_and_the_metrics_show_and_change_guests(tmp_path):
    (tmp_path / "lab.dot").write_text(GRAPH)
    with Lab(Topology.load(tmp_path / "lab.dot"), backend="xen") as lab:
        editor, inspector = Editor(lab), Inspector(lab)

        def answers(to):
            return jobs.play("lab", {"type": "ping", "source": "h1", "to": to, "count": 1}, Event()).received

        assert [node["backend"] for node in editor.show()["nodes"]] == ["xen"] * 3
        assert answers("h2") == 1
        assert "clicknet.lab.link_packets.r:h2.r.h2 1 0" in graphite.lines(lab.stats(), 0).splitlines()
        assert "10.0.1.0/24" in inspector.tables("r")["Routes"]
        elements = inspector.click_graph("r")["elements"]
        (sender, *_) = [name for name, element in elements.items() if element["class"] == "ToDevice"]
        assert inspector.read("r", [f"{sender}.count"]) == ["1"]

        editor.add_node("h3", {"kind": "host"}, ["r"])
        editor.set_link("r -- h2", {"state": "down"})
        assert (answers("h2"), answers("h3"), len(domains())) == (0, 1, 4)
        editor.remove_node("h2")
        assert set(domains()) == {"lab.h1", "lab.r", "lab.h3"}
        assert list(Topology.load(editor.save(str(tmp_path / "saved.yaml"), False)).nodes) == [
            "h1",
            "r",
            "h3",
        ]
