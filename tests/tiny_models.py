"""Models of `transformers` with random weights, small enough to make in a test."""

import transformers
from tokenizers import Tokenizer, models, pre_tokenizers

from label2label.data.vectors import BACKGROUND


def save_siglip(folder, width=32):
    """A SigLIP with both towers and a tokenizer, stored in bf16."""
    sizes = {"hidden_size": width, "intermediate_size": width, "num_attention_heads": 2}
    sizes["num_hidden_layers"] = 1
    words = ["?", *"red green blue yellow disc square triangle".split(), *BACKGROUND]  # noqa: SIM905
    config = transformers.SiglipConfig(
        text_config=sizes | {"vocab_size": len(words), "max_position_embeddings": 12},
        vision_config=sizes | {"image_size": 48, "patch_size": 16},
    )
    transformers.SiglipModel(config).bfloat16().save_pretrained(folder)
    transformers.SiglipImageProcessor().save_pretrained(folder)
    tokenizer = Tokenizer(models.WordLevel({word: i for i, word in enumerate(words)}, "?"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    wrapped = transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizer, pad_token="?")
    wrapped.save_pretrained(folder)


def save_mobilevit(folder):
    """A MobileViT, which takes blue first and no normalisation."""
    config = transformers.MobileViTConfig(
        hidden_sizes=[4, 4, 4], neck_hidden_sizes=[4] * 7, expand_ratio=1.0, initializer_range=0.4
    )
    transformers.MobileViTModel(config).save_pretrained(folder)
    transformers.MobileViTImageProcessor().save_pretrained(folder)
