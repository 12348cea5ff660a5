"""TEMPORARY"""

from likewise.features.items import Attribute as Attribute
from likewise.features.items import Flat as Flat
from likewise.features.items import Items
from likewise.features.items import flattened as flattened

Vertices = Items
