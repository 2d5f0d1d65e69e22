"""Estimate memory from a model's configuration, and choose how to train within it."""

from dataclasses import dataclass
from typing import Self

import torch
from transformers import AutoModelForSeq2SeqLM

from polygraft import team
from polygraft.core.errors import InputError
from polygraft.models.families import Family
from polygraft.models.families.base import STACKS
from polygraft.models.quiet import quiet
from polygraft.training.examples import LONGEST
from polygraft.training.hardware import GIB, Hardware
from polygraft.training.head import LOGITS_AT_ONCE, WORTH_SHORTENING

RUNTIME = GIB  # libraries, kernels and the tokenizer
A_TRAINED_WEIGHT = 16  # bytes: itself, its gradient and two moments
A_LOGIT = 14  # bytes, with its log-probability and their gradients
MARGIN = 1.06  # on everything: NLLB-3.3B's shape took 3% more than the sum of its parts
SLACK = 1.3  # the allocator's, on memory that comes and goes
AREAS = (16384, 8192, 4096, 2048, 1024, 512, LONGEST)
CPU_AREA = 4096  # the most
LEAST_EFFICIENT = 1024  # positions; rather than go below, recompute


@dataclass(frozen=True)
class Shape:
    parameters: int
    tables: int  # parameters with a row per token
    layer: int  # parameters of one encoder layer and one decoder layer
    depth: int
    width: int
    vocabulary: int

    def on_disk(self, trained: int) -> int:
        """The least bytes that a run needs: a checkpoint of weights and moments while the next is written."""
        return max(2 * 12 * trained, 4 * trained + 2 * self.parameters)

    @classmethod
    def of(cls, family: Family) -> Self:
        """No weight is read or allocated."""
        with torch.device("meta"), quiet():
            network = AutoModelForSeq2SeqLM.from_config(family.config)
        stacks = [family.layers(network, stack) for stack in STACKS]
        head = network.lm_head.weight
        tables = head.numel() * (1 + family.has_separate_head)
        others = sum(parameter.numel() for parameter in network.parameters() if len(parameter) != len(head))
        layer = sum(parameter.numel() for stack in stacks for parameter in stack[-1].parameters())
        return cls(others + tables, tables, layer, max(map(len, stacks)), head.shape[1], len(head))


@dataclass(frozen=True)
class Plan:
    area: int  # the most positions, padding included, that go through the model at once
    recomputes: bool = False  # whether each layer keeps only its input, and runs again in the backward pass
    sharded: bool = False  # whether the processes divide the layers' weights and optimizer state between them


@dataclass(frozen=True)
class Planner:
    shape: Shape
    hardware: Hardware
    fast: bool = True
    shard: bool | None = None  # None: only if nothing else fits

    def plan(self, trained: int, *, may_shard: bool = True) -> Plan:
        """The fastest way to train that many weights, or an error that says what would fit."""
        plans = self._plans(may_shard)
        if trained > self.shape.depth * self.shape.layer / 2 and self.largest_area < CPU_AREA and not plans[0].sharded:
            plans.insert(0, Plan(2 * self.largest_area))  # each piece casts and adds up all those weights' gradients
        if found := next((plan for plan in plans if self.needs(trained, plan) <= self.hardware.memory), None):
            return found
        needed, least = (self.needs(count, plans[-1]) / GIB for count in (trained, self.shape.layer))
        remedy = f"Give it {needed:.1f} GiB with --memory or a larger device, or use a smaller model."
        if trained > self.shape.layer:
            remedy += f" graft trains as many layers as fit, from {least:.1f} GiB, and more processes can share them."
        raise InputError(
            f"Training {trained:,} of this model's {self.shape.parameters:,} weights needs about {needed:.1f} GiB, "
            f"and a process has {self.hardware.memory / GIB:.1f}. {remedy}"
        )

    def layers_that_fit(self) -> int:
        """Of each stack."""
        plan = Plan(LEAST_EFFICIENT, recomputes=True, sharded=self._plans(may_shard=True)[-1].sharded)
        counts = range(self.shape.depth, 1, -1)
        return next((n for n in counts if self.needs(n * self.shape.layer, plan) <= self.hardware.memory), 1)

    def needs(self, trained: int, plan: Plan) -> int:
        """Bytes at the peak of a step."""
        shape, half = self.shape, self.hardware.dtype.itemsize
        in_layers = shape.parameters - shape.tables
        divided = min(trained, in_layers) if plan.sharded else 0
        weights = (trained - divided + divided / team.size()) * A_TRAINED_WEIGHT
        weights += max(0, in_layers - trained) * (half if self.fast else 4)
        # A CPU reads the frozen table's rows from the checkpoint. The output layer has a working copy of it.
        weights += shape.tables * (half + 4 * (self.hardware.device.type != "cpu"))
        kept_layers = 1 if plan.recomputes else shape.depth
        casts = min(trained if self.fast else in_layers, kept_layers * shape.layer) * (half % 4)
        a_position = kept_layers * 2 * half * shape.layer / shape.width + shape.depth * 8 * shape.width
        a_position += A_LOGIT * (min(shape.vocabulary, WORTH_SHORTENING) if self.fast else shape.vocabulary)
        passing = SLACK * max(plan.area * a_position, A_LOGIT * LOGITS_AT_ONCE)
        return int(MARGIN * (RUNTIME + weights + casts + passing))

    @property
    def largest_area(self) -> int:
        """A CPU gains nothing from matrices that outgrow its cache."""
        return AREAS[0] if self.hardware.device.type == "cuda" else min(max(2**20 // self.shape.width, 1024), CPU_AREA)

    def _plans(self, may_shard: bool) -> list[Plan]:
        """From the fastest to the smallest."""
        areas = [self.largest_area, *(area for area in AREAS if area < self.largest_area)]
        whole = [Plan(area) for area in areas if area >= LEAST_EFFICIENT] + [Plan(area, True) for area in areas]
        if not may_shard or team.size() == 1 or self.shard is False:
            return whole
        return whole * (not self.shard) + [Plan(area, recomputes=True, sharded=True) for area in areas]
