"""MiniLM as a search engine for a help desk, and how often it finds the right answer."""

import functools

import torch
from transformers import AutoModel, AutoTokenizer

NAME = "sentence-transformers/all-MiniLM-L6-v2"
ANSWERS = {
    "I forgot my password": "Choose 'Reset' on the sign-in page, and we will email you a link.",
    "Can I get my money back?": "Refunds are paid within ten days of a return.",
    "Where is my parcel?": "Track any delivery with the number in your dispatch email.",
    "How do I stop paying every month?": "A subscription can be cancelled under Billing.",
    "The app closes as soon as I open it": "If it crashes at launch, install the latest update.",
    "Do you send things to Norway?": "We ship to every country in Europe.",
    "I was charged twice": "A duplicate payment is reversed by your bank within a week.",
    "Is anyone there on Sundays?": "Support is open seven days a week, from nine to five.",
    "I have moved house": "Change your delivery address in your profile.",
    "The shoes are too small": "Exchange an item for another size free of charge.",
    "Erase everything you know about me": "Deleting your account removes all personal data.",
    "I get too many emails from you": "Unsubscribe from the newsletter with the link in its footer.",
    "Can I pay in cash?": "We accept cards and bank transfers only.",
    "It broke after three months": "The warranty covers defects for two years.",
    "Is it cheaper for students?": "Show a university card for a discount of 15%.",
    "My accountant needs a receipt": "Invoices can be downloaded as PDF from your orders.",
    "Someone else got into my account": "After a suspicious login, turn on two-factor authentication.",
    "The battery is empty by noon": "Dim the screen to make a charge last longer.",
    "Can I use it on a plane?": "Downloaded files work offline, with no connection.",
    "The menus are in German": "Switch the language under Settings.",
}


class Embedder(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.bert = AutoModel.from_pretrained(NAME, add_pooling_layer=False)

    def forward(self, input_ids, attention_mask):
        hidden = self.bert(input_ids=input_ids, attention_mask=attention_mask).last_hidden_state
        return {"vector": torch.nn.functional.normalize((hidden * attention_mask[..., None]).sum(1), dim=-1)}


@functools.cache
def tokenizer():
    return AutoTokenizer.from_pretrained(NAME)


def encoded(texts):
    return dict(tokenizer()(list(texts), padding=True, return_token_type_ids=False, return_tensors="pt"))


def samples():
    """Batches of several sizes and lengths, so that both axes are exported dynamic."""
    texts = [*ANSWERS.values(), *ANSWERS]
    return [encoded(texts[start :: 9 + start]) for start in range(8)]


def reciprocal_rank(predict):
    """1 if every question finds its answer first, a half if each finds it second, and so on."""
    questions, answers = (predict(encoded(texts))["vector"] for texts in (ANSWERS, ANSWERS.values()))
    similarity = questions @ answers.T
    return (1 / (similarity >= similarity.diag()[:, None]).sum(1)).mean()
