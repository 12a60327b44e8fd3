"""The grammar of the model language, its parser and its syntax tree."""
