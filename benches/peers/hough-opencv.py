"""OpenCV on all the host's cores, for ../hough-images.js."""

import json
import math
import sys

from harness import report, time


def measure():
    import cv2
    import numpy

    degree = math.pi / 180
    operations = {
        "grey": lambda image, blur: cv2.GaussianBlur(image, (0, 0), blur),
        "canny": lambda image, low, high: cv2.Canny(image, low, high),
        "lines": lambda image, threshold, theta=degree: cv2.HoughLines(image, 1, theta, threshold),
        "segments": lambda image, threshold, minLength, maxGap: cv2.HoughLinesP(
            image, 1, degree, threshold, None, minLength, maxGap
        ),
        "circles": lambda image, minDistance, edgeThreshold, threshold, minRadius, maxRadius, dp=1: (
            cv2.HoughCircles(
                image, cv2.HOUGH_GRADIENT, dp, minDistance, None, edgeThreshold, threshold, minRadius, maxRadius
            )
        ),
    }
    for index, case in enumerate(json.load(sys.stdin)):
        image = numpy.fromfile(case["file"], numpy.uint8).reshape(case["height"], case["width"])
        yield index, time(lambda: operations[case["operation"]](image, **case["options"]), milliseconds=40)


report("cv2", measure)
