"""The rule labeler."""

from befund.rules.labeler import RuleLabeler

__all__ = ["RuleLabeler"]
