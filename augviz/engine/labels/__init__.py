"""Keep labels in step with the pixels: classes, masks, boxes, outlines, keypoints and flow."""
