/** @param {number} centimetres */
export const metres = (centimetres) => `${centimetres / 100} m`;
