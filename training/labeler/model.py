"""An encoder with one linear head a class."""

import inspect
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import torch
import transformers
from tokenizers import Tokenizer

from befund.bundle import TOKENIZER_FILE
from befund.cards import LabelerCard, Reading
from befund.errors import BefundError
from befund.files import staged
from befund.labels import LabelSet, State
from befund.neural.batches import Inputs, batching_for
from befund.neural.heads import Floats, Heads
from befund.neural.labeler import NeuralLabeler
from befund.runtime import Device
from training.processes import by_leader
from training.run_folder import CARD_FILE, WEIGHTS_FILE
from training.storage import load_weights, save_weights


class LabelerModel(torch.nn.Module):
    """The paper's model: the heads read the CLS state."""

    def __init__(self, encoder: transformers.PreTrainedModel, label_set: LabelSet) -> None:
        super().__init__()
        self.encoder = encoder
        # The heads stand side by side in one matrix, which is the same as one layer each.
        self.heads = torch.nn.Linear(encoder.config.hidden_size, Heads(label_set).width)

    def forward(self, input_ids: torch.Tensor, attention_mask: torch.Tensor) -> torch.Tensor:
        states = self.encoder(input_ids=input_ids, attention_mask=attention_mask).last_hidden_state
        logits: torch.Tensor = self.heads(states[:, 0])
        return logits

    def logits(self, batch: Inputs) -> torch.Tensor:
        device = self.heads.weight.device
        logits: torch.Tensor = self(**{k: torch.from_numpy(v).to(device) for k, v in batch.items()})
        return logits.float()


class TokenPooledModel(LabelerModel):
    """The heads read every token, and a state holds if any token speaks for it.

    Without pretraining, this needs far less text than learning to gather all in the CLS state.
    """

    # Keeps a sentence of silent tokens from adding up to a mention.
    _SILENCE = 5.0
    needs_evidence: torch.Tensor

    def __init__(self, encoder: transformers.PreTrainedModel, label_set: LabelSet) -> None:
        super().__init__(encoder, label_set)
        needs_evidence = [
            state
            is not (State.POSITIVE if name == label_set.normal_class else label_set.unmentioned)
            for name in label_set.classes
            for state in label_set.states_of(name)
        ]
        self.register_buffer("needs_evidence", torch.tensor(needs_evidence).float(), False)

    def forward(self, input_ids: torch.Tensor, attention_mask: torch.Tensor) -> torch.Tensor:
        states = self.encoder(input_ids=input_ids, attention_mask=attention_mask).last_hidden_state
        votes: torch.Tensor = self.heads(states).float()
        pooled = votes.masked_fill(attention_mask[..., None] == 0, -1e4).logsumexp(dim=1)
        return (pooled - self._SILENCE) * self.needs_evidence


MODELS = {"cls": LabelerModel, "tokens": TokenPooledModel}


@dataclass
class LabelerCheckpoint:
    """A labeler in PyTorch, with all that is needed to read reports with it."""

    model: LabelerModel
    tokenizer: Tokenizer
    card: LabelerCard

    @classmethod
    def from_encoder(
        cls, name: str, label_set: LabelSet, max_tokens: int, language: str = "de"
    ) -> Self:
        """A pretrained encoder with new heads."""
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        try:
            config = transformers.AutoConfig.from_pretrained(name, trust_remote_code=False)
            tokenizer = transformers.AutoTokenizer.from_pretrained(name, trust_remote_code=False)
            encoder, loading = transformers.AutoModel.from_pretrained(
                name,
                trust_remote_code=False,
                dtype=torch.float32,
                output_loading_info=True,
                **_without_pooler(config),
            )
        except (OSError, ValueError) as error:
            raise BefundError(
                f"The encoder {name!r} did not load. Without internet, give a local folder "
                f"with --encoder. ({str(error).splitlines()[0]})"
            ) from None
        if loading["missing_keys"]:
            raise BefundError(f"The encoder {name!r} lacks weights: {min(loading['missing_keys'])}")
        if config.is_encoder_decoder or None in (tokenizer.cls_token_id, tokenizer.pad_token_id):
            raise BefundError(f"{name!r} is not a text encoder with a CLS token.")
        positions = _positions_of(encoder) or max_tokens
        reading = Reading(
            unit="report",
            max_tokens=min(max_tokens, tokenizer.model_max_length, positions),
            pad_id=tokenizer.pad_token_id,
            keeps_context=label_set.covers_context,
            language=language,
        )
        card = LabelerCard(label_set=label_set, reading=reading, trained_on="")
        return cls(LabelerModel(encoder, label_set), tokenizer.backend_tokenizer, card)

    @classmethod
    def load(cls, folder: Path) -> Self:
        card = LabelerCard.model_validate_json((folder / CARD_FILE).read_bytes())
        config = transformers.AutoConfig.from_pretrained(folder, trust_remote_code=False)
        model = MODELS[card.pooling](new_encoder(config), card.label_set)
        load_weights(model, folder / WEIGHTS_FILE)
        return cls(model.eval(), Tokenizer.from_file(str(folder / TOKENIZER_FILE)), card)

    @by_leader
    def save(self, folder: Path) -> None:
        with staged(folder) as draft:
            self.model.encoder.config.save_pretrained(draft)
            save_weights(self.model, draft / WEIGHTS_FILE)
            self.tokenizer.save(str(draft / TOKENIZER_FILE))
            (draft / CARD_FILE).write_text(self.card.model_dump_json(indent=2), "utf-8")

    def labeler(self) -> NeuralLabeler:
        def engine(batch: Inputs) -> Floats:
            with torch.no_grad():
                return self.model.logits(batch).cpu().numpy()

        device = Device(self.model.heads.weight.device.type)
        return NeuralLabeler(self.card, self.tokenizer, engine, batching_for(self.card, device))


def new_encoder(config: transformers.PretrainedConfig) -> transformers.PreTrainedModel:
    encoder: transformers.PreTrainedModel = transformers.AutoModel.from_config(
        config, trust_remote_code=False, **_without_pooler(config)
    )
    return encoder


def _positions_of(encoder: transformers.PreTrainedModel) -> int | None:
    for name, table in encoder.named_modules():
        # RoBERTa and its kin count positions from after the padding's.
        if name.endswith("position_embeddings") and getattr(table, "padding_idx", None) is not None:
            return int(table.num_embeddings - table.padding_idx - 1)
    return getattr(encoder.config, "max_position_embeddings", None)


def _without_pooler(config: transformers.PretrainedConfig) -> dict[str, Any]:
    """The heads read the CLS state itself, so a pooler would be dead weight."""
    model_class: Any = transformers.MODEL_MAPPING[type(config)]
    parameters = inspect.signature(model_class).parameters
    return {"add_pooling_layer": False} if "add_pooling_layer" in parameters else {}
