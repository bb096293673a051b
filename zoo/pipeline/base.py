"""What every loaded model can be asked."""

from zoo.models.base import Model

Pipeline = Model
