import json

from benchmarks.accuracy import measure
from mdm_platform_tests.support.namesakes import COUNT, Namesakes, tier


def test_the_benchmark_answers_questions_from_the_truth_and_scores_the_result(tmp_path):
    Namesakes.create(tmp_path)
    about = {"kind": "person", "sources": ["crm", "shop"], "columns": {"name": "person_name", "tier": "category"}}
    (tmp_path / "about.json").write_text(json.dumps(about))
    truth = [f"{source},{n},{n}-{tier(source, n)}" for source in about["sources"] for n in range(COUNT)]
    (tmp_path / "truth.csv").write_text("\n".join(["source,id,entity", *truth]))
    found = measure(tmp_path, labels=40)
    assert found["labelled_records"] == 2 * COUNT and found["pairwise_f1"] > 0.95
