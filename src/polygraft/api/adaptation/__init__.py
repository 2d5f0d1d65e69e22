"""The phases of `adapt`: read the inputs, prepare, train, settle within the budget, deliver."""
