"""Bag of words with RANSAC, from OpenCV and SciPy alone, to time beside PPV."""

import cv2
import numpy as np
from scipy.sparse import csr_matrix

BRANCHING = 64  # of a two-level vocabulary tree


class BowRansac:
    """tf-idf retrieval, then a fundamental matrix for each of the best `verified` keyframes."""

    def __init__(self, detector, norm, verified, images):
        self._detector, self._matcher, self._verified = detector, cv2.BFMatcher(norm), verified
        self._views = [detector.detectAndCompute(image, None) for image in images]
        sample = self._floats(np.vstack([found for _, found in self._views])[::3])
        self._branches, labels = _kmeans(sample)
        self._leaves = [_kmeans(sample[labels == branch])[0] for branch in range(BRANCHING)]
        counts = np.array([self._histogram(found) for _, found in self._views])
        self._idf = np.log(len(counts) / np.maximum((counts > 0).sum(axis=0), 1))
        weighted = counts * self._idf
        self._index = csr_matrix(weighted / np.linalg.norm(weighted, axis=1, keepdims=True))

    def locate(self, image):
        keypoints, descriptors = self._detector.detectAndCompute(image, None)
        scores = self._index @ (self._histogram(descriptors) * self._idf)
        shortlist = np.argsort(-scores)[: self._verified]
        return max(shortlist, key=lambda view: self._inliers(keypoints, descriptors, view))

    def _inliers(self, keypoints, descriptors, view):
        theirs, their_descriptors = self._views[view]
        nearest = self._matcher.knnMatch(descriptors, their_descriptors, 2)
        good = [first for first, second in nearest if first.distance < 0.8 * second.distance]
        if len(good) < 8:
            return 0
        here = np.float32([keypoints[match.queryIdx].pt for match in good])
        there = np.float32([theirs[match.trainIdx].pt for match in good])
        inliers = cv2.findFundamentalMat(here, there, cv2.USAC_FAST, 3, 0.99, 200)[1]
        return 0 if inliers is None else int(inliers.sum())

    def _histogram(self, descriptors):
        points = self._floats(descriptors)
        branches, words = _nearest(points, self._branches), np.empty(len(points), int)
        for branch in np.unique(branches):
            own = branches == branch
            words[own] = branch * BRANCHING + _nearest(points[own], self._leaves[branch])
        return np.bincount(words, minlength=BRANCHING**2)

    @staticmethod
    def _floats(descriptors):
        is_binary = descriptors.dtype == np.uint8
        return (np.unpackbits(descriptors, axis=1) if is_binary else descriptors).astype(np.float32)


def baselines(images):
    return {
        "ORB + BoW + RANSAC, top 10": BowRansac(cv2.ORB_create(1000), cv2.NORM_HAMMING, 10, images),
        "SIFT + BoW + RANSAC, top 50": BowRansac(
            cv2.SIFT_create(1000, contrastThreshold=0.01), cv2.NORM_L2, 50, images
        ),
    }


def _kmeans(points):
    points = np.resize(points, (max(len(points), BRANCHING), points.shape[1]))
    until = (cv2.TERM_CRITERIA_MAX_ITER, 8, 0)
    _, labels, centres = cv2.kmeans(points, BRANCHING, None, until, 1, cv2.KMEANS_PP_CENTERS)
    return centres, labels.ravel()


def _nearest(points, centres):
    return ((centres**2).sum(axis=1) - 2 * points @ centres.T).argmin(axis=1)
