"""ScaledAdam and Eden, from section 3.5 of Zipformer (Yao et al., arXiv 2310.11230)."""
