"""Zero-shot on Corel-5k with `vgg`, where LESA and Fast0Tag have each other's ranking loss.

It prints the figures in docs/methods.md: `python swapped_losses.py`.
"""

import label2label
from label2label.models.heads.lesa import LESA, distribution_loss, diversity_loss, relevance_loss
from label2label.models.heads.pooled import Fast0Tag
from label2label.models.losses import ranking_loss, ranknet_loss


class LESAWithRankNet(LESA):
    def loss(self, features, targets):
        regions = self.regions(features)
        logits, by_attention = self.each_attention(regions)
        scores = by_attention.max(1).values
        unattended = self.score(self.to_words(regions.mean(1)))
        return (
            ranknet_loss(scores, targets)
            + self.options.diversity_weight * diversity_loss(logits)
            + self.options.relevance_weight * relevance_loss(scores, unattended, targets)
            + self.options.distribution_weight * distribution_loss(by_attention, targets)
        )


class Fast0TagWithHinge(Fast0Tag):
    def loss(self, features, targets):
        return ranking_loss(self(features)["final"], targets)


label2label.register("lesa_ranknet", LESAWithRankNet)
label2label.register("fast0tag_hinge", Fast0TagWithHinge)
# Each keeps what the search chose for its head.
TUNED = {"lesa_ranknet": {"weight_decay": 1.0}, "fast0tag_hinge": {"head_lr": 0.01}}
for method, tuned in TUNED.items():
    for seed in range(3):
        settings = tuned | {"zero_shot": 0}
        run = label2label.train(
            "corel5k", method=method, profile="vgg", seed=seed, settings=settings
        )
        print(f"{method}, seed {seed}: ZSL mAP {run.metrics['zsl_mAP']:.2f}", flush=True)
