"""The helper classes that augviz writes into exported code, such as `Cutout`."""
