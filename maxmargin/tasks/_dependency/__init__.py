"""The inner parts of `DependencyParsing`: its words, pruner and features."""
