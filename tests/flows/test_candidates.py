from chronorec.flows.releases import candidates
from chronorec.flows.workspace.folder import Workspace
from chronorec.registry import gate


def test_a_candidate_is_loaded_again_only_when_its_files_change(workspace, monkeypatch):
    opened, loads, real = Workspace.open(workspace), [], gate.loads_and_answers
    monkeypatch.setattr(gate, "loads_and_answers", lambda *a: loads.append(a) or real(*a))
    version = opened.ledger.champion("ranker")

    def answers():
        evidence = candidates.evidence_for(opened, version)
        return next(check.passed for check in evidence if check.name == gate.ANSWERS), len(loads)

    (weights := workspace / version.location / "weights.safetensors").touch()
    assert [answers(), answers()] == [(True, 1), (True, 1)]
    weights.write_bytes(b"torn")
    assert [answers(), answers()] == [(False, 2), (False, 3)]
