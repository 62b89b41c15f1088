"""Bottom-up top-down regions (Anderson et al. 2018) on upstream detectron2."""
