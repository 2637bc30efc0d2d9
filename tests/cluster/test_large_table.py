"""A table that no process holds, from the store."""

import random

from cluster.faults import WORKER
from cluster.machines import until

WORDS = {"animals": ["dog", "cat", "horse"], "food": ["bread", "soup", "rice"], "travel": ["bus", "hotel", "ferry"]}
SETTINGS = ["start_from=null", "encoder=average", "words.size=8", "vectors=none", "task.fine_tune=false"]


def test_the_head_learns_on_two_nodes_and_outlives_a_worker(laptop, machines):
    chance = random.Random(0)
    texts = [
        (f"{chance.choice(WORDS[label])} {chance.getrandbits(40):x}", label) for label in WORDS for _ in range(300)
    ]
    (laptop.disk / "topics.csv").write_text("".join(f"{text},{label}\n" for text, label in [("text", "label"), *texts]))
    laptop.upload("topics.csv")
    settings = [f"--set={one}" for one in (*SETTINGS, "task.in_memory=false", "train.checkpoint_every=20")]
    places = ["--source=s3://semcomp/topics.csv", "--out=s3://semcomp/topics"]
    job = laptop.submit("run", "table/classify", *places, "--workers=2", *settings).wait_for("on 2 workers")
    files = "as_path('s3://semcomp/topics/.fine-tuning').listing()"
    laptop.python(f"import time\nwhile 'last.safetensors' not in str(list({files})): time.sleep(0.05)\n0")
    until(lambda: machines["two"].processes(WORKER))[0].kill()
    result = job.result()
    assert "A worker was lost; going on from the last checkpoint with 2 workers." in job.log
    assert (
        result["choices"]["in_memory"] is False and result["choices"]["labelled_rows"] + result["test"]["count"] == 900
    )
    assert result["test"]["accuracy"] == result["baselines"]["TF-IDF"]["test"]["accuracy"] == 1
    assert laptop.python(f"semcomp.load({result['model']!r}).predict(['soup'])[0]['label']") == "food"
