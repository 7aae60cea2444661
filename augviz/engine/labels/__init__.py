"""What follows the pixels: classes, masks, boxes, keypoints and flow."""
