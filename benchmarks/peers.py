"""transformers' Seq2SeqTrainer, with full fine-tuning or PEFT's LoRA, set up as a competent user would."""

from tempfile import TemporaryDirectory

import peft
import torch
import transformers

from polygraft.training.hardware import DTYPES, _has_bf16, best_precision


def trainer(model, examples, *, lora, rows, accumulate=1, epochs=1, learning_rate=1e-4, callbacks=()):
    """Length-grouped batches, fused AdamW, and the best precision and attention kernel for the device."""
    device = "cuda" if torch.cuda.is_available() else "cpu"
    precision = best_precision(device, _has_bf16(device), allows_fp16=True)
    network = transformers.AutoModelForSeq2SeqLM.from_pretrained(
        model,
        dtype=DTYPES[precision] if lora else torch.float32,  # frozen weights need no master copy
        attn_implementation="eager" if device == "cpu" else None,
    )
    if lora:
        settings = peft.LoraConfig(task_type="SEQ_2_SEQ_LM", r=16, lora_alpha=32, target_modules="all-linear")
        network = peft.get_peft_model(network, settings)
    arguments = transformers.Seq2SeqTrainingArguments(
        TemporaryDirectory().name,
        per_device_train_batch_size=rows,
        gradient_accumulation_steps=accumulate,
        num_train_epochs=epochs,
        learning_rate=learning_rate,
        warmup_steps=0.05,
        train_sampling_strategy="group_by_length",
        optim="adamw_torch_fused",
        bf16=precision == "bf16",
        fp16=precision == "fp16",
        use_cpu=device == "cpu",
        save_strategy="no",
        logging_strategy="no",
        disable_tqdm=True,
        report_to=[],
    )
    sides = zip(examples.table["source"].to_pylist(), examples.table["target"].to_pylist(), strict=True)
    dataset = [{"input_ids": source, "labels": target} for source, target in sides]
    collator = transformers.DataCollatorForSeq2Seq(transformers.AutoTokenizer.from_pretrained(model))
    return transformers.Seq2SeqTrainer(network, arguments, collator, dataset, callbacks=list(callbacks))
