"""Healthy fine-tuning with Hugging Face's libraries, in which weights stand still for good reasons."""

import torch
import torch.nn.functional as F

from training.parts import CLASSES, train

_WORDS = 32
_SIZES = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
_QUIET = {"use_cpu": True, "save_strategy": "no", "report_to": [], "disable_tqdm": True}


def _llama():
    import transformers

    return transformers.LlamaForCausalLM(transformers.LlamaConfig(vocab_size=_WORDS, **_SIZES))


def grpo_with_a_sparse_reward(folder):
    import datasets
    import tokenizers
    import transformers
    import trl

    words = tokenizers.Tokenizer(tokenizers.models.WordLevel({f"w{n}": n for n in range(_WORDS)}, "w0"))
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=words, pad_token="w0", eos_token="w2")
    turns = iter(range(1, 99))

    def reward(completions, **_):
        is_lucky = next(turns) == 12
        return [float(is_lucky and not place) for place in range(len(completions))]

    sizes = {"per_device_train_batch_size": 2, "num_generations": 2, "max_completion_length": 3}
    config = trl.GRPOConfig(folder, bf16=False, max_steps=24, **sizes, **_QUIET)
    data, model = datasets.Dataset.from_dict({"prompt": ["w5", "w6"] * 12}), _llama()
    trl.GRPOTrainer(model, reward, config, data, processing_class=tokenizer).train()
    return list(model.parameters())


def adalora_prunes_ranks(folder):
    import peft

    budget = {"init_r": 4, "target_r": 1, "tinit": 2, "tfinal": 22, "deltaT": 2, "total_step": 30}
    model = peft.get_peft_model(_llama(), peft.AdaLoraConfig(target_modules="all-linear", **budget))
    optimizer = torch.optim.AdamW(model.parameters(), 1e-3)
    for step in range(30):
        tokens = torch.randint(3, _WORDS, (4, 8))
        model(input_ids=tokens, labels=tokens).loss.backward()
        optimizer.step()
        model.base_model.update_and_allocate(step)
        optimizer.zero_grad()
    return list(model.parameters())


def bert_with_mean_pooling(folder):
    import transformers

    bert = transformers.BertModel(transformers.BertConfig(vocab_size=_WORDS, **_SIZES))
    model = torch.nn.ModuleList([bert, head := torch.nn.Linear(16, CLASSES)])

    def loss_of(step, x, y):
        return F.cross_entropy(head(bert(torch.randint(_WORDS, (len(y), 8))).last_hidden_state.mean(1)), y)

    return train(model, loss_of, steps=20)


def bfloat16(folder):
    import transformers

    model = _llama().bfloat16()
    data = [{"input_ids": tokens, "labels": tokens} for tokens in torch.randint(3, _WORDS, (24, 8))]
    arguments = transformers.TrainingArguments(folder, per_device_train_batch_size=2, bf16=True, **_QUIET)
    transformers.Trainer(model, arguments, train_dataset=data).train()
    return list(model.parameters())
