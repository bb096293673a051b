"""Dense interspecies face embedding: faces → teacher features → atlas → matches → the embedding → named points."""
