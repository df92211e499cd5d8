"""Time OpenNRE's BERT bag attention. speed/opennre.py runs this in the peer's environment."""

import json
import sys
import time
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np
import torch
import transformers

# open-nre 0.1.1 predates these removals.
np.int, np.float = int, float
transformers.AdamW = torch.optim.AdamW

from opennre.encoder import BERTEntityEncoder  # noqa: E402
from opennre.framework import BagRELoader  # noqa: E402
from opennre.model import BagAttention  # noqa: E402

WARMUP_STEPS, BATCH_SIZE, BAG_SIZE, MAX_LENGTH = 2, 16, 3, 128


def main(
    encoder_name: str, relations_path: str, steps: str, directory: str, *test_names: str
) -> None:
    """`directory` has the file "train", and the files `test_names`."""
    rel2id = json.loads(Path(relations_path).read_text())
    encoder = BERTEntityEncoder(MAX_LENGTH, encoder_name)
    # OpenNRE hard-codes the hidden size of BERT-base.
    encoder.hidden_size = 2 * encoder.bert.config.hidden_size
    encoder.linear = torch.nn.Linear(encoder.hidden_size, encoder.hidden_size)
    model = BagAttention(encoder, len(rel2id), rel2id)
    create_loader = partial(
        BagRELoader, rel2id=rel2id, tokenizer=encoder.tokenize, batch_size=BATCH_SIZE, num_workers=0
    )
    rates = {}
    if int(steps):
        optimizer = torch.optim.AdamW(model.parameters(), 2e-5)
        loader = create_loader(f"{directory}/train", shuffle=True, bag_size=BAG_SIZE)
        model.train()
        batches = islice(loader, WARMUP_STEPS + int(steps))
        for step, (label, _, scope, *inputs) in enumerate(batches, 1):
            logits = model(label, scope, *inputs, bag_size=BAG_SIZE)
            torch.nn.functional.cross_entropy(logits, label).backward()
            optimizer.step()
            optimizer.zero_grad()
            if step == WARMUP_STEPS:
                start_time = time.perf_counter()
        rates["training"] = int(steps) * BATCH_SIZE / (time.perf_counter() - start_time)

    model.eval()
    for name in test_names:
        path = Path(directory, name)
        loader = create_loader(str(path), shuffle=False, entpair_as_bag=True)
        start_time = time.perf_counter()
        with torch.no_grad():
            for _, _, scope, *inputs in loader:
                model(None, scope, *inputs, train=False)
        rates[name] = path.read_bytes().count(b"\n") / (time.perf_counter() - start_time)
    print(json.dumps(rates))


if __name__ == "__main__":
    main(*sys.argv[1:])
