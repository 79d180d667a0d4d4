export * from './hough-images';
export * from './hough-tracks';
