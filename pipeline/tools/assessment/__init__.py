"""Human assessment: making a campaign, keeping its judgements, and reading files of them."""
