/** @param {number} metresPerSecond */
export const knots = (metresPerSecond) => `${Math.round(metresPerSecond * 1.944)} knots`;
