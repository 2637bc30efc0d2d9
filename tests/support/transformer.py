"""A real sentence-transformers model, tiny and untrained, built with no network."""

import string


def save_transformer(folder):
    import torch
    from sentence_transformers import SentenceTransformer
    from transformers import BertConfig, BertModel, BertTokenizer

    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "good", "not", *string.ascii_lowercase]
    pieces += [f"##{letter}" for letter in string.ascii_lowercase]
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_attention_heads": 2, "num_hidden_layers": 1}
    torch.manual_seed(0)
    plain = folder.with_name("plain-bert")
    BertModel(BertConfig(vocab_size=len(pieces), max_position_embeddings=32, **sizes)).save_pretrained(plain)
    BertTokenizer(vocab={piece: index for index, piece in enumerate(pieces)}).save_pretrained(plain)
    (model := SentenceTransformer(str(plain), device="cpu", local_files_only=True)).save(
        str(folder), create_model_card=False
    )
    return model
