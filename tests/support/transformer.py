"""Real sentence-transformers models, tiny and untrained, built with no network."""

import string

PIECES = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "good", "not", *string.ascii_lowercase]
PIECES += [f"##{letter}" for letter in string.ascii_lowercase]


def _tokenizer():
    from transformers import BertTokenizer

    return BertTokenizer(vocab={piece: index for index, piece in enumerate(PIECES)})


def save_bert(folder, kind="BertModel", seed=0, **settings):
    """As transformers saves its class `kind`."""
    import torch
    import transformers

    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_attention_heads": 2, "num_hidden_layers": 1}
    torch.manual_seed(seed)
    config = transformers.BertConfig(vocab_size=len(PIECES), max_position_embeddings=32, **sizes, **settings)
    getattr(transformers, kind)(config).save_pretrained(folder)
    _tokenizer().save_pretrained(folder)
    return str(folder)


def _saved(folder, *source, **settings):
    from sentence_transformers import SentenceTransformer

    model = SentenceTransformer(*source, device="cpu", local_files_only=True, **settings)
    model.save(str(folder), create_model_card=False)
    return model


def save_transformer(folder, **settings):
    return _saved(folder, save_bert(folder.with_name("plain-bert")), **settings)


def save_prompted(folder):
    return save_transformer(folder, prompts={"query": "q: ", "document": "not good: "})


def _static():
    import torch
    from sentence_transformers.sentence_transformer.modules import StaticEmbedding

    torch.manual_seed(1)
    return StaticEmbedding(_tokenizer(), embedding_dim=16)


def save_static(folder):
    return _saved(folder, modules=[_static()])


def save_routed(folder, **settings):
    """Its queries go to a static model, and its documents to a transformer."""
    from sentence_transformers.sentence_transformer.modules import Pooling, Router, Transformer

    documents = [Transformer(save_bert(folder.with_name("plain-bert"))), Pooling(16)]
    return _saved(folder, modules=[Router.for_query_document([_static()], documents, **settings)])


def save_cross_encoder(folder, labels=None):
    """As transformers saves it. With no `labels` it has one output, as a reranker has."""
    from sentence_transformers import CrossEncoder

    names = dict(enumerate(labels or ["LABEL_0"]))
    save_bert(folder, "BertForSequenceClassification", id2label=names, initializer_range=0.5)
    return CrossEncoder(str(folder), device="cpu", local_files_only=True)
