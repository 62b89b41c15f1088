"""From images to feature stores."""
